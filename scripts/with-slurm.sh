#!/usr/bin/env bash
# Runs a command beside a one-node Slurm, which claims 16 CPUs, 128 GB and a GPU whatever the machine
# has. The namespaces give it only a loopback network, and end its daemons with the command.
#
#   scripts/with-slurm.sh pytest workflows/tests/test_slurm.py
#
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

if [[ -z ${SEQSLUICE_SLURM:-} ]]; then
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    SEQSLUICE_SLURM=$state unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "${@:?usage: $0 COMMAND}"
    exit
fi
state=$SEQSLUICE_SLURM

hostname localhost
ip link set lo up
# Name lookups give no IPv4 address while 127.0.0.1 is the only one.
ip address add 127.0.0.2/8 dev lo

chmod 755 "$state"
mkdir "$state/etc"
cat >"$state/etc/slurm.conf" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MinJobAge=86400
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=128000 Gres=gpu:1
PartitionName=all Nodes=localhost Default=YES
EOF
echo 'Name=gpu File=/dev/null' >"$state/etc/gres.conf"
# SLURM_CONF would not reach the jobs that Snakemake submits.
mount --bind "$state/etc" /etc/slurm

mungekey --create --keyfile "$state/munge.key"
munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munge.pid" \
    --seed-file "$state/munge.seed" --log-file "$state/munge.log"
slurmctld -c -L "$state/slurmctld.log"
slurmd -L "$state/slurmd.log"
timeout 120 srun --quiet true || { cat "$state"/*.log >&2 && exit 1; }

"$@"
