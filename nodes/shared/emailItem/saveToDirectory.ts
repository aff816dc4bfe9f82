import { constants, type Stats } from 'node:fs';
import { lstat, mkdir, rm } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { FileSystemHelperFunctions, ResolvedFilePath } from 'n8n-workflow';

import { KeyedMutex } from '../../mail/async';
import { MailError } from '../../mail/errors';
import { expandHome, readChoice, readText } from '../parameters/readValue';
import { type FilePath, numberedName, readFilePath } from './filePath';

type Files = FileSystemHelperFunctions;

export interface DirectoryTarget {
	directory: string;
	filePath: FilePath;
	overwrites: boolean;
}

export function readDirectoryTarget(
	options: Record<string, unknown>,
	zone: string,
): DirectoryTarget {
	const directory = expandHome(readText(options.directory));
	if (!isAbsolute(directory)) {
		throw new MailError('INVALID_SETTING', "Saving attachments needs a full path in 'Directory'", {
			advice: "Add the option 'Directory', with a path such as ~/.n8n-files/mail.",
		});
	}
	const onClash = readChoice(options.onNameClash, 'On Name Clash', ['number', 'overwrite']);
	const filePath = readFilePath(readText(options.filePath), zone);
	return { directory: resolve(directory), filePath, overwrites: onClash === 'overwrite' };
}

/** One file at a time is written to a folder, so that none is compared with a half-written one. */
const folderLocks = new KeyedMutex();

function codeOf(error: unknown): string {
	return (error as NodeJS.ErrnoException).code ?? '';
}

async function lstatIfThere(path: string): Promise<Stats | undefined> {
	try {
		return await lstat(path);
	} catch (error) {
		if (codeOf(error) === 'ENOENT') return undefined;
		throw error;
	}
}

/** n8n's `resolvePath` needs the parent to exist, and nothing may be made before it is checked. */
async function resolveMissing(files: Files, path: string): Promise<string> {
	try {
		return await files.resolvePath(path);
	} catch (error) {
		if (codeOf(error) !== 'ENOENT' || dirname(path) === path) throw error;
		return join(await resolveMissing(files, dirname(path)), basename(path));
	}
}

function allowed(files: Files, path: string): ResolvedFilePath {
	if (files.isFilePathBlocked(path as ResolvedFilePath)) throw pathBlocked(path);
	return path as ResolvedFilePath;
}

/** The directory's real path. Throws if n8n bars it, and creates nothing. */
export async function checkDirectory(files: Files, directory: string): Promise<string> {
	try {
		return allowed(files, await resolveMissing(files, directory));
	} catch (error) {
		throw fileNotSaved(error);
	}
}

/** Whether `path` now holds `content`. Never touches a file that holds something else. */
async function claim(files: Files, path: ResolvedFilePath, content: Buffer): Promise<boolean> {
	const existing = await lstatIfThere(path);
	if (existing) {
		if (!existing.isFile() || existing.size !== content.length) return false;
		return content.equals(await buffer(await files.createReadStream(path)));
	}
	try {
		await files.writeContentToFile(path, content, constants.O_EXCL);
		return true;
	} catch (error) {
		if (codeOf(error) === 'EEXIST') return await claim(files, path, content);
		// A partly written file would keep the name, and push the whole file to a numbered one on the next try.
		if (['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error))) await rm(path, { force: true });
		throw error;
	}
}

/** Nothing below the directory may be a link, which could lead elsewhere. */
async function notLinked(files: Files, path: string): Promise<ResolvedFilePath> {
	if ((await lstatIfThere(allowed(files, path)))?.isSymbolicLink()) throw pathBlocked(path);
	return path as ResolvedFilePath;
}

/** Writes one mail's files, each to its `path` below the directory, and returns the full paths. */
export async function saveToDirectory(
	files: Files,
	{ directory, overwrites }: DirectoryTarget,
	list: Array<{ path: string[]; content: Buffer }>,
): Promise<string[]> {
	const root = await checkDirectory(files, directory);
	const folders = new Set<string>();
	const nextNumbers = new Map<string, number>();
	const claimed = new Set<string>();
	const paths: string[] = [];

	const save = async (wanted: string, content: Buffer): Promise<string> => {
		if (overwrites) {
			await files.writeContentToFile(await notLinked(files, wanted), content);
			return wanted;
		}
		let number = nextNumbers.get(wanted) ?? 0;
		let path: ResolvedFilePath;
		do path = allowed(files, join(dirname(wanted), numberedName(basename(wanted), number++)));
		while (claimed.has(path) || !(await claim(files, path, content)));
		nextNumbers.set(wanted, number);
		claimed.add(path);
		return path;
	};
	for (const { path, content } of list) {
		const folder = join(root, ...path.slice(0, -1));
		if (!folders.has(folder)) {
			let above = root;
			for (const name of path.slice(0, -1)) above = await notLinked(files, join(above, name));
			await mkdir(folder, { recursive: true });
			folders.add(folder);
		}
		paths.push(await folderLocks.run(() => save(join(root, ...path), content), folder));
	}
	return paths;
}

function pathBlocked(path: string): MailError {
	return new MailError('PATH_BLOCKED', `Attachments may not be saved to ${path}`, {
		advice:
			"Choose a 'Directory' inside N8N_RESTRICT_FILE_ACCESS_TO (~/.n8n-files by default), with no symbolic links in it, and check N8N_BLOCK_FILE_PATTERNS.",
	});
}

export function fileNotSaved(error: unknown): MailError {
	if (error instanceof MailError) return error;
	return new MailError('FILE_NOT_SAVED', `A file could not be saved: ${(error as Error).message}`, {
		advice: "Check free space and permissions on n8n's machine. The email was not changed.",
	});
}
