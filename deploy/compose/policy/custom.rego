# The team's own rules go here. While this set is undefined, every call is denied.
package tiergate.custom

violations := set()
