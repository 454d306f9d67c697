"""What the debugger costs, and what a killed run keeps. See docs/performance.md."""
