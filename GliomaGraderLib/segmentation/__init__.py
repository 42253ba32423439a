"""From the network's output and drawn regions to the tumour's parts."""
