"""What every service runs on: the step loop and all around it. It knows nothing of orders."""
