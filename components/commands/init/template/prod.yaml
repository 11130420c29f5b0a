# yaml-language-server: $schema=stack.schema.json
config:
  gcp:project: "@PROD_PROJECT@"
  @NAME@:extends: base.yaml
  @NAME@:location: @LOCATION@
  @NAME@:hardened: true
  @NAME@:costAllocation: true
  @NAME@:releaseChannel: stable
  @NAME@:maintenance: {days: [sat, sun], start: "02:00", hours: 8}
  @NAME@:poolDefaults: {maxNodes: 12}
