"""Pure readers that say what a text or a tool call is. They decide nothing and import nothing from the gateway."""
