"""Events, the state that they fold into, and decisions made from it. No I/O, clock or chance."""
