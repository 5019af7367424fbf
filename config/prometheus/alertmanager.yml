# Replace each value that has example.org in it, and the password.
global:
  smtp_smarthost: mail.example.org:587
  smtp_from: sniffd@example.org
  smtp_auth_username: sniffd@example.org
  smtp_auth_password: 'the password'

route:
  receiver: staff
  # A power cut in twelve rooms is one message.
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h

inhibit_rules:
  # A room whose only sensor has died needs one message, not two.
  - source_matchers: [alertname = SniffdDeaf]
    target_matchers: [alertname = SniffdSnifferProblem]
    equal: [instance, room]

receivers:
  - name: staff
    email_configs:
      - to: staff@example.org
        send_resolved: true
        headers:
          Subject: >-
            {{ $news := or .Alerts.Firing .Alerts.Resolved -}}
            {{ if not .Alerts.Firing }}Resolved: {{ end }}{{ (index $news 0).Annotations.summary }}
            {{- if gt (len $news) 1 }} ({{ len $news }} alerts){{ end }}
        html: ""
        text: |
          {{ range .Alerts.Firing -}}
          {{ .Annotations.summary }}.
          {{ .Annotations.description }}

          {{ end -}}
          {{ range .Alerts.Resolved -}}
          Resolved: {{ .Annotations.summary }}.
          {{ end -}}
    # To post each message as JSON too, remove the # from these two lines.
    #webhook_configs:
    #  - url: https://hooks.example.org/sniffd
