"""Other ways to run episodes, to measure tracegap against."""
