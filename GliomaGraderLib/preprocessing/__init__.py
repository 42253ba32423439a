"""Loading a study, the ADC fit, alignment, normal tissue and intensity scales."""
