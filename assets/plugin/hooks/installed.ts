// `install` and `launch` replace this file with the values of the binary that runs them.
export const BINARY: string = "claude-mods-tui";
export const MODS_HOME: string | null = null;
export const BUILD: string = "source";
