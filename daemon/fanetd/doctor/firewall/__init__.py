"""Works out from the rules of nftables and iptables what would happen to a packet."""
