"""The plugins that ship with barwise. They register, and use barwise, as a stranger's would."""
