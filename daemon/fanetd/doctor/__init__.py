"""`fanetd doctor`: names what is wrong with a node, and how to mend it. It only reads."""
