# yaml-language-server: $schema=stack.schema.json
config:
  gcp:project: "@PROJECT@"
  @NAME@:extends: base.yaml
  @NAME@:location: @ZONE@
  @NAME@:deletionProtection: false
