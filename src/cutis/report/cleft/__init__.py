"""The reports of a cleft appraisal, and of its agreement with ratings."""
