"""Charts, drawn as SVG. They know numbers and names, and nothing of protocols."""
