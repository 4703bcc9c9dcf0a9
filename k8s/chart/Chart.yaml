apiVersion: v2
name: quoit
description: A leaderless wide-column database that stock Cassandra drivers use
type: application
version: 0.1.0
appVersion: 0.1.0
# For the preStop hook that sleeps.
kubeVersion: ">=1.30.0-0"
