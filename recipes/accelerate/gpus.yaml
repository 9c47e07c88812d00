# accelerate launch --config_file recipes/accelerate/gpus.yaml -m smm4h run task5 --data DIR
# For several machines, raise num_machines, count all their GPUs in num_processes, and give each machine
# --machine_rank, --main_process_ip and --main_process_port.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 4
machine_rank: 0
rdzv_backend: static
same_network: true
# smm4h turns bfloat16 on where the GPU has it.
mixed_precision: "no"
use_cpu: false
