"""Shows on a face what a change in its pores, spots, acne or wrinkles would look like."""
