apiVersion: v2
name: mjpegd
description: A cluster that encodes raw video as Motion JPEG and serves it in real time
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
