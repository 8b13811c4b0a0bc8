"""The orchestrator: a Faust app that reads replies and sends the next command."""
