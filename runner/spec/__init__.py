"""From a YAML file to a frozen, typed `Spec`, or to every problem that the file has."""
