"""Label images and volumes: arrays that are read box by box."""
