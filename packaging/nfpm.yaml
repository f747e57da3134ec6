# `make dist` runs nfpm in a staged tree, with ARCH and VERSION set.
name: xbatch
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The xbatch authors
license: Apache-2.0
description: Drop-in front ends for Slurm's sbatch and srun that guard every job
depends: [bash]
contents:
  - { src: usr, dst: /usr, type: tree }
  - { src: site.toml, dst: /etc/xbatch/policy.d/50-site.toml, type: config|noreplace }
scripts:
  postinstall: postinstall
