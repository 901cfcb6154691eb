"""The command line. A command's module imports the library only when it runs, so that --help is instant."""
