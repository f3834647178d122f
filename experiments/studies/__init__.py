"""The two papers' claims tested on open data, and the studies behind the product's defaults."""
