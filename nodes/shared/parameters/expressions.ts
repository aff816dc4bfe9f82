import { ExpressionParser, isExpression, isResourceLocatorValue } from 'n8n-workflow';
import type { INode } from 'n8n-workflow';

export interface Template {
	/** What stands in each `{{ }}`. */
	expressions: string[];
	/** All that stands around them. */
	fixedText: string;
}

/** A parameter as it is stored, not evaluated. `options.name` reaches into a collection. */
export function templateOf({ parameters }: INode, path: string): Template {
	const stored = path.split('.').reduce<unknown>((value, name) => Object(value)[name], parameters);
	const value = isResourceLocatorValue(stored) ? stored.value : stored;
	const chunks = isExpression(value) ? ExpressionParser.splitExpression(value.slice(1)) : [];
	const texts = (wanted: string): string[] =>
		chunks.filter(({ type }) => type === wanted).map(({ text }) => text);
	return { expressions: texts('code'), fixedText: texts('text').join('') };
}

/** Tells a field that was left empty from one whose expression gave nothing. */
export function holdsExpression(node: INode, path: string): boolean {
	return templateOf(node, path).expressions.length > 0;
}
