"""A few cheap calls to each model of a study, with none of its material, that say what works and what to change."""
