"""Charts as plain shapes, and the two ways to draw them: SVG and Matplotlib."""
