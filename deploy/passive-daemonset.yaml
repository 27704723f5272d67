# Runs the passive check on every GPU node, under node-problem-detector, which sets the node's
# condition AcceleratorProblem. Set the two images. The service account is node-problem-detector's own.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: xla-dev-passive
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: xla-dev-passive
  template:
    metadata:
      labels:
        app: xla-dev-passive
    spec:
      serviceAccountName: node-problem-detector
      # It brings the driver's library, and takes no GPU from the jobs.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - operator: Exists
      initContainers:
        - name: install
          image: xla-dev:0.2.0
          command: [cp, -R, /opt/xla-dev/., /tool]
          volumeMounts:
            - {name: tool, mountPath: /tool}
      containers:
        - name: detector
          image: node-problem-detector:v0.8.20
          command:
            - /node-problem-detector
            - --config.custom-plugin-monitor=/opt/xla-dev/deploy/node-problem-detector.json
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            - {name: XLA_DEV, value: /opt/xla-dev/bin/xla-dev}
            - {name: XLA_DEV_FLAGS, value: --expect-devices 8}
          securityContext:
            privileged: true # To read /dev/kmsg.
          volumeMounts:
            - {name: tool, mountPath: /opt/xla-dev, readOnly: true}
            - {name: record, mountPath: /var/lib/xla-dev}
      volumes:
        - name: tool
          emptyDir: {}
        - name: record
          hostPath: {path: /var/lib/xla-dev, type: DirectoryOrCreate}
