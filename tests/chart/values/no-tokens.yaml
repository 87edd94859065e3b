anyone: [admin]
