"""What the services agree on: messages, topics, money, addresses and the saga. No I/O."""
