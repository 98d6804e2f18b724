"""Store, carry and forward, for datagrams that ask for it. See docs/courier.md."""
