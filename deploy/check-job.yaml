# Checks each GPU node once. Set the image, the number of nodes (twice) and the GPUs a node (twice).
apiVersion: batch/v1
kind: Job
metadata:
  name: xla-dev-check
spec:
  completions: 4
  parallelism: 4
  # A node that fails is neither tried again nor a reason to stop the others. Needs Kubernetes 1.29.
  completionMode: Indexed
  backoffLimitPerIndex: 0
  # A node that has lost a GPU never takes its pod. `fleet --hosts` then names it as missing.
  activeDeadlineSeconds: 1800
  template:
    metadata:
      labels:
        app: xla-dev-check
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: xla-dev-check
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: check
          image: xla-dev:0.2.0
          args: [check, --level=3, --strict, --expect-devices=8, --node-name=$(NODE_NAME), --out=-]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            limits:
              nvidia.com/gpu: 8
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            capabilities:
              drop: [ALL]
