"""The devices that have joined a network, and one total with those that scan."""
