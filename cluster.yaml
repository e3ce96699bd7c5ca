# A Ray cluster on AWS: a small head without a GPU, and spot GPU workers that exist only while
# trials wait. Fill in the two REPLACE values first. docs/clusters.md goes through it all.
cluster_name: gemnet
max_workers: 4
upscaling_speed: 4.0
idle_timeout_minutes: 2

# Ray's own security group admits ssh from outside, and all else only between the nodes.
provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # It prepares inputs and writes to MLflow, but runs no trial.
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image ami-REPLACE # Ubuntu with NVIDIA's driver 580 or later
      BlockDeviceMappings: &disks
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      BlockDeviceMappings: *disks
      InstanceMarketOptions: {MarketType: spot}

# One by one, since `ray up` reads and hashes all of a mounted folder, even what rsync leaves out.
file_mounts:
  ~/gemnet/gemnet: gemnet
  ~/gemnet/sweeps: sweeps
  ~/gemnet/analysis: analysis
  ~/gemnet/benchmarks: benchmarks
  ~/gemnet/pyproject.toml: pyproject.toml
  ~/gemnet/constraints.txt: constraints.txt
  ~/gemnet/README.md: README.md
  ~/gemnet/LICENSE: LICENSE
rsync_exclude: ["**/__pycache__"]

# An EFS file system holds the checkpoints and the MLflow store, so both outlive the cluster.
# These commands run over ssh at every `ray up`, so each can be repeated.
initialization_commands: []
setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update
  - sudo apt-get -o DPkg::Lock::Timeout=600 install -y nfs-common pipx tmux
  - >-
    mountpoint -q /mnt/gemnet || (sudo mkdir -p /mnt/gemnet &&
    sudo mount -t nfs4 -o nfsvers=4.1,hard,noresvport
    fs-REPLACE.efs.us-west-2.amazonaws.com:/ /mnt/gemnet && sudo chown ubuntu /mnt/gemnet)
  # Ray refuses a worker whose Python differs from the head's, even in its patch version.
  - test -d ~/venv || pipx run uv venv --python 3.11.18 ~/venv
  - >-
    cd ~/gemnet && pipx run uv pip install --python ~/venv --compile-bytecode
    -c constraints.txt -e '.[cluster]'
  - grep -q venv/bin/activate ~/.bashrc || echo '. ~/venv/bin/activate' >> ~/.bashrc
head_setup_commands:
  - >-
    grep -q GEMNET_ADDRESS ~/.bashrc || echo 'export GEMNET_ADDRESS=auto
    GEMNET_OUT=/mnt/gemnet/runs GEMNET_STORAGE=/mnt/gemnet/storage' >> ~/.bashrc
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_enable_autoscaler_v2=0 ray start --head --port=6379
    --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
