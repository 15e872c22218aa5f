# Traefik in front of a map server. routes.yaml has it ask tilegate-rls about each request.
#
#   tilegate-rls --policy policy.yaml --forward-auth-listen 127.0.0.1:8089 &
#   traefik --configFile=traefik.yaml

entryPoints:
  maps:
    address: "127.0.0.1:8088"

providers:
  file:
    filename: routes.yaml

global:
  checkNewVersion: false
  sendAnonymousUsage: false
