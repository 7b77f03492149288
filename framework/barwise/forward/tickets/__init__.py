"""From the simulator's working orders to those for a broker, within the limits."""
