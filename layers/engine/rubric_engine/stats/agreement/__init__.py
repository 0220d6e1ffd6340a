"""How well raters agree with each other, or a judge with people. `measure` puts the figures together."""
