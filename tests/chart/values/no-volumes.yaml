state:
  enabled: false
