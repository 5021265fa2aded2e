image:
  # Built from deploy/Dockerfile and pushed by you, as TAG, TAG-gpu and TAG-train.
  repository: rinkcast
  tag: "" # the chart's appVersion
  pullSecrets: [] # names

kafka:
  brokers: kafka:9092 # with KEDA, a name that resolves from KEDA's namespace too
  prefix: ""
  partitions: 8 # of new topics, and the most workers that a feed can use
  replication: 0 # of new topics; 0 is up to 3
  tls: false
  sasl: "" # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; needs the Secret's keys username and password
  oauthCommand: "" # with sasl OAUTHBEARER instead: a command in the image that prints a token
  ca: false # trust the Secret's ca.crt; implies tls
  clientCertificate: false # present the Secret's client.pem, a certificate and key; implies tls
  secret: rinkcast-kafka

# A Deployment each. The name "" is the unnamed feed. A feed may override any key of `worker`.
feeds:
  - name: ""

worker:
  replicas: 2
  maxReplicas: 4 # with KEDA
  gpu: false # its nodes need NVIDIA's driver 580 or later
  resources:
    requests: {cpu: "1", memory: 512Mi}
    limits: {memory: 2Gi}
  gpuResources: # instead, with gpu: CUDA's libraries are large, and TensorRT's builder takes over 2 GB
    requests: {cpu: "1", memory: 6Gi}
    limits: {memory: 8Gi, nvidia.com/gpu: 1}
  nodeSelector: {}
  tolerations: []

models:
  claim: "" # a volume of bundles and games, which every pod must be able to mount
  bundle: "" # a folder on it; workers then keep to it, and no update runs

update: # a CronJob that learns from last night's games, and publishes the model
  enabled: true
  schedule: "0 10 * * *" # UTC
  download: "" # a league, such as nhl, whose games to fetch; otherwise the feeds' are used
  secret: rinkcast-trainer # as kafka.secret, for the one user who may write models; and `key`, for HockeyTech
  storage: 2Gi
  resources:
    requests: {cpu: "1", memory: 3Gi}

keda:
  enabled: false
  lagThreshold: 2000 # input records for each worker

gateway:
  enabled: true
  replicas: 2
  secret: rinkcast-gateway # with the key token, and control-token for the desk's controls
  serviceType: ClusterIP
  themes: [] # ConfigMaps, each a theme of that name
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

trainer:
  enabled: false
  games: games # folders on models.claim
  out: ""
  from: shipped # a folder, `shipped`, or "" to train from nothing
  resources:
    requests: {cpu: "1", memory: 5Gi}

monitoring:
  enabled: false # a PodMonitor and a PrometheusRule, and the dashboard as a ConfigMap
  labels: {} # that your Prometheus selects them by
