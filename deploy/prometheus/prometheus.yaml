global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: tiergate
    # Each replica by its own address. Through a load balancer, their counters would be mixed up.
    dns_sd_configs:
      - {names: [tiergate], type: A, port: 8470}
