"""What saved findings say about other data: whether they last, what they predict, and what to suggest."""
