"""From the air or from files to records: radio/ runs the adapters, and frames/ decodes what they hear."""
