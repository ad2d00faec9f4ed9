web: flakeward serve
