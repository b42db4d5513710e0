"""The RocketMQ driver, on a remoting client of our own. docs/rocketmq.md has the protocol facts it relies on."""
