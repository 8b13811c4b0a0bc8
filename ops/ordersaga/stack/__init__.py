"""The local stack: real servers and the services, installed and supervised on loopback."""
