// `install` and `launch` replace this file with the values of the binary that runs them.
export const BINARIES: string[] = ["claude-mods-tui"];
export const MODS_HOME: string | null = null;
export const BUILD: string = "source";
