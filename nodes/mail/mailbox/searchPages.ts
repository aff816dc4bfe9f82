export { searchEach, searchPages } from './select';
