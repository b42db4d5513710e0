"""The RocketMQ front end: name servers and brokers on the remoting protocol."""
