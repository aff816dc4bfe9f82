// An ESLint rule of our own, as the usual plugins pass over imports of types.
const { existsSync, readFileSync } = require('node:fs');
const { basename, dirname, resolve } = require('node:path');
const { preProcessFile } = require('typescript');

const importsByFile = new Map();

function resolved(file, specifier) {
	if (!specifier.startsWith('.')) return undefined;
	const path = resolve(dirname(file), specifier);
	return [`${path}.ts`, `${path}/index.ts`].find((candidate) => existsSync(candidate));
}

function importsOf(file) {
	if (!importsByFile.has(file)) {
		const { importedFiles } = preProcessFile(readFileSync(file, 'utf8'));
		importsByFile.set(
			file,
			importedFiles.flatMap(({ fileName }) => resolved(file, fileName) ?? []),
		);
	}
	return importsByFile.get(file);
}

/** The shortest chain of imports that leads from one file to the other. */
function chain(from, to) {
	const chains = new Map([[from, [from]]]);
	for (const [file, soFar] of chains) {
		if (file === to) return soFar;
		for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...soFar, next]);
	}
	return undefined;
}

module.exports = {
	meta: { type: 'problem', schema: [] },
	create: (context) => ({
		'ImportDeclaration, ExportNamedDeclaration[source], ExportAllDeclaration'(node) {
			const imported = resolved(context.filename, node.source.value);
			const circle = imported && chain(imported, context.filename);
			if (!circle) return;
			const names = [context.filename, ...circle].map((file) => basename(file, '.ts'));
			context.report({ node, message: `Imports run in a circle: ${names.join(' -> ')}` });
		},
	}),
};
