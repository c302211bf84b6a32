"""`cutis label`: proposals to correct, agreement between labellers, and what to label next."""
